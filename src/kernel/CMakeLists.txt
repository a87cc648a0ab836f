ringfold_layer(kernel USES matrix planes LINKS hwy::hwy)
# Lets the compiler vectorise a select between floats. No value changes: nothing reads the exception flags.
target_compile_options(ringfold_kernel PRIVATE -fno-trapping-math)
