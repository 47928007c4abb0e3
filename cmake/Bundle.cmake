# What makes the extension fit for a manylinux wheel. It needs the toolchain in cmake/conda, and
# auditwheel adds the libraries that are linked.

# The system's libstdc++ may be older than the compiler's, and Python may have loaded it already.
# So the extension has one of its own, and exports none of it. The unwinder must be the system's,
# but libgcc's arithmetic need not.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/exports.map "{ global: PyInit__core; local: *; };\n")
target_link_options(_core PRIVATE -static-libstdc++
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
target_link_libraries(_core PRIVATE gcc)

# OpenBLAS is opened by name on first use, which auditwheel cannot see.
file(REAL_PATH ${OPENBLAS_LIBRARY} openblas)
install(FILES ${openblas} DESTINATION umiak/lib RENAME libopenblas.so.0)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)

set(licenses ${SKBUILD_METADATA_DIR}/licenses)

# Sets `folder` to where conda unpacked a package of that environment.
function(find_unpacked environment package)
  file(GLOB record ${conda}/${environment}/conda-meta/${package}-[0-9]*.json)
  file(READ "${record}" record)
  string(JSON folder GET "${record}" extracted_package_dir)
  set(folder ${folder} PARENT_SCOPE)
endfunction()

foreach(package eigen libhwy libopenblas nlohmann_json onednn xxhash)
  find_unpacked(libraries ${package})
  install(DIRECTORY ${folder}/info/licenses/ DESTINATION ${licenses}/${package})
endforeach()
# GCC's libraries are under the GPL with an exception, and libquadmath under the LGPL. Their
# packages hold the exception alone.
find_unpacked(tools binutils_impl_*)
install(FILES ${conda}/libraries/share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION
              ${folder}/info/licenses/COPYING3 ${folder}/info/licenses/COPYING.LIB
        DESTINATION ${licenses}/gcc)
# pocketfft's is the comment that opens its header, and so is that of nanobind's hash map.
install(FILES ${POCKETFFT_HEADER} DESTINATION ${licenses}/pocketfft)
file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h
        DESTINATION ${licenses}/nanobind)
# protozero's headers come without theirs.
install(FILES ${CMAKE_CURRENT_LIST_DIR}/conda/protozero-license.txt DESTINATION ${licenses}/protozero)
