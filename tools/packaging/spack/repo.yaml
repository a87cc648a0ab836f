repo:
  namespace: ringfold
