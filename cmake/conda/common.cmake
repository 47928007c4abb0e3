# Builds for `architecture` with what scripts/lib/conda.sh has installed, and not the system's.

cmake_path(SET conda NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/conda/${architecture})
set(CMAKE_CXX_COMPILER ${conda}/tools/bin/${architecture}-conda-linux-gnu-g++)
list(PREPEND CMAKE_PREFIX_PATH ${conda}/libraries)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_INSTALL_RPATH ${conda}/libraries/lib)
