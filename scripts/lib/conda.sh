# shellcheck shell=bash
# Compilers, libraries and Python from conda-forge, under build/conda. This needs no root, and
# changes no other environment.

conda=${MAMBA_EXE:-$(command -v micromamba || true)}
declare -A platforms=([x86_64]=linux-64)

# conda_environment FOLDER ARCHITECTURE PACKAGE...: makes it, unless it was made of the same list.
conda_environment() {
  local folder=$1 platform=${platforms[$2]}
  shift 2
  [[ $(cat "$folder/packages.txt" 2>/dev/null) != "$*" ]] || return 0
  echo "Installing from conda-forge into ${folder#"$PWD/"}: $*"
  rm -rf "$folder"
  # The solver must choose by the wheels' glibc, and not by this machine's.
  CONDA_SUBDIR=$platform CONDA_OVERRIDE_GLIBC=2.28 \
    "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$@" >/dev/null
  echo "$*" >"$folder/packages.txt"
}

# Two libraries that are only headers come inside Python packages: pocketfft in Pythran, and
# protozero in the source of osmium.
install_headers() {
  local pip=("$tools/bin/python" -m pip -q) osmium=osmium-4.3.2
  "${pip[@]}" install --no-deps --no-compile --upgrade --target "$libraries/include" pythran==0.19.0
  "${pip[@]}" download --no-deps --no-binary osmium -d "$libraries" "${osmium/-/==}"
  tar -C "$libraries" -xf "$libraries/$osmium.tar.gz" --no-same-owner --strip-components 3 \
    "$osmium/contrib/protozero/include"
}

# use_conda ARCHITECTURE: installs what builds for it into `tools` and `libraries`, and has CMake
# use that.
use_conda() {
  local target=${platforms[$1]:?umiak does not build for $1}
  tools=$PWD/build/conda/$1/tools libraries=$PWD/build/conda/$1/libraries
  conda_environment "$tools" "$(uname -m)" "gxx_impl_$target=14.3" "sysroot_$target=2.28" \
    ccache cmake ninja pip python=3.11
  conda_environment "$libraries" "$1" 'onednn=3.*=omp_*' libhwy=1.3 'libopenblas=*=*pthreads*' \
    eigen=3.4 nlohmann_json xxhash gmock libboost-devel
  [[ -d $libraries/include/protozero ]] || install_headers
  export PATH=$tools/bin:$PATH CMAKE_TOOLCHAIN_FILE=$PWD/cmake/conda/$1.cmake
}

# use_conda_python ARCHITECTURE VERSION: installs that interpreter, and names it in `python`.
use_conda_python() {
  python=$PWD/build/conda/$1/python$2/bin/python
  # It loads this libstdc++ in place of the system's, which may be too old for the libraries.
  conda_environment "${python%/bin/python}" "$1" "python=$2" libstdcxx pip
}
