# The C++ library as a CMake package. A wheel leaves it out.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(component COMPONENT cpp)
if(SKBUILD)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/umiak)

install(TARGETS umiak umiak_dependencies EXPORT umiak ARCHIVE ${component})
install(EXPORT umiak NAMESPACE umiak:: FILE umiak-targets.cmake DESTINATION ${package} ${component})
install(DIRECTORY src/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${component}
        FILES_MATCHING PATTERN "*.h" REGEX "kernels/(cpu|cuda)$" EXCLUDE)
write_basic_package_version_file(umiak-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/umiak-config.cmake ${PROJECT_BINARY_DIR}/umiak-config-version.cmake
        DESTINATION ${package} ${component})
