find_package(Eigen3 REQUIRED NO_MODULE)
# compute/codec brings Highway with its choice of CPUs, and aligned memory.
ringfold_layer(HOT USES compute/matrix compute/codec LINKS Eigen3::Eigen)
# Lets loops with a choice in them use vector instructions. No value changes.
target_compile_options(ringfold_compute_steps PRIVATE -fno-trapping-math)
# Eigen's own vector code adds in an order that depends on the compiler's target.
target_compile_definitions(ringfold_compute_steps PRIVATE EIGEN_DONT_VECTORIZE)
