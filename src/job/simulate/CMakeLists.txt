ringfold_layer(USES compute/steps job/convert)
ringfold_hot_file(poisson.cpp)
ringfold_hot_file(film.cpp)
