ringfold_layer(USES job/convert)
ringfold_hot_file(poisson.cpp)
