find_package(Threads REQUIRED)
ringfold_layer(stack USES codec LINKS Threads::Threads)
