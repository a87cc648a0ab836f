find_package(Boost 1.70 CONFIG REQUIRED COMPONENTS program_options)
ringfold_layer(USES io/export job/follow job/convert LINKS Boost::program_options)
