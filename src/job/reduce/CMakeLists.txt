ringfold_layer(USES job/pass)
ringfold_hot_file(images.cpp)
