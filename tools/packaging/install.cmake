# cmake --install, and the Debian package. No installed file holds the prefix, so the tree can be moved.
if(RINGFOLD_COMPUTE_ONLY)
  return()
endif()
include(GNUInstallDirs)

# A site's own MPI and HDF5 are found again without LD_LIBRARY_PATH.
set_target_properties(ringfold ringfold_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ringfold)
install(PROGRAMS tools/packaging/ringfold-demo TYPE BIN)

# For find_package(ringfold). The library is shared, so its users need none of its dependencies.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ringfold)
install(TARGETS ringfold_library EXPORT ringfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT ringfold NAMESPACE ringfold:: FILE ringfoldConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ringfoldConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ringfoldConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY src/ringfold TYPE INCLUDE)

function(install_reference format file destination)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:ringfold>\" --reference ${format}
                                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()
install_reference(man ringfold.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_reference(bash-completion ringfold.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(DIRECTORY config slurm tools/packaging/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/ringfold
        USE_SOURCE_PERMISSIONS)
install(FILES tools/compare_with_pyfai.py DESTINATION ${CMAKE_INSTALL_DATADIR}/ringfold/tools)
install(FILES tools/packaging/modulefile DESTINATION share/modulefiles/ringfold RENAME ${PROJECT_VERSION})
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ringfold developers" CACHE STRING "The Debian package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gnuplot-nox | gnuplot")
if(RINGFOLD_MPI)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", openmpi-bin")
endif()
include(CPack)
