// An entry is a file that is named by its key's hash, and starts with a checksum. It appears by a
// rename, so processes need no lock.

#include "umiak/kernels/cuda/fused/disk_cache.h"

#define XXH_INLINE_ALL
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <vector>

namespace umiak::cuda::fused {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostBytes = uintmax_t{256} << 20;
constexpr int kHashDigits = 32;

std::string hash_of(const std::string& bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::ostringstream text;
  text << std::hex << std::setfill('0');
  for (const uint64_t half : {hash.high64, hash.low64}) text << std::setw(kHashDigits / 2) << half;
  return text.str();
}

/// It covers the name, so that another entry's file does not pass.
std::string checksum(const fs::path& entry, const std::string& value) {
  return hash_of(entry.filename().string() + value);
}

/// Empty if it is missing or damaged.
std::string read_entry(const fs::path& entry) {
  std::ostringstream contents;
  contents << std::ifstream(entry, std::ios::binary).rdbuf();
  const std::string bytes = contents.str();
  std::string value = bytes.substr(std::min<size_t>(bytes.size(), kHashDigits));
  return bytes.starts_with(checksum(entry, value)) ? value : "";
}

void write_entry(const fs::path& entry, const std::string& value) {
  std::string draft = entry.string() + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  const std::string bytes = checksum(entry, value) + value;
  const bool is_written = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !is_written || rename(draft.c_str(), entry.c_str()) != 0) {
    unlink(draft.c_str());
  }
}

/// Removes the files that were used longest ago. Others may be doing the same.
void trim(const fs::path& folder) {
  std::error_code error;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    files.emplace_back(file->last_write_time(error), file->path());
  }
  std::ranges::sort(files, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [time, path] : files) {
    const uintmax_t size = fs::file_size(path, error);
    if (!error && (bytes += size) > kMostBytes) fs::remove(path, error);
  }
}

}  // namespace

std::string cached_on_disk(const std::string& key, FunctionRef<std::string()> make) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == 0) return make();
  const fs::path folder = fs::path(home) / ".cache/paddle/umiak_kernels";
  const fs::path entry = folder / hash_of(key);
  std::error_code ignored;
  std::string value = read_entry(entry);
  if (!value.empty()) {
    fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  } else if (value = make(); !value.empty()) {
    fs::create_directories(folder, ignored);
    write_entry(entry, value);
    trim(folder);
  }
  return value;
}

}  // namespace umiak::cuda::fused
