ringfold_layer(USES job/analysis)
ringfold_hot_file(slices.cpp)
