ringfold_layer(USES job/integrate)
ringfold_hot_file(masked_frame.cpp)
