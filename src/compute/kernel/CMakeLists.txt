ringfold_layer(HOT USES compute/matrix compute/codec)
# Lets the compiler vectorise a select between floats. No value changes: nothing reads the exception flags.
target_compile_options(ringfold_compute_kernel PRIVATE -fno-trapping-math)
