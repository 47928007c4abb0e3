// A table's file is refused, or gives a table that can be read: as a checkpoint, and as a served
// one.
//
// Checksums would stop nearly every input at the door, so each is tried again with them put right.

#include <unistd.h>

#include <fstream>
#include <numeric>

#include "umiak/core/host_vector.h"
#include "umiak/tables/files/checkpoint.h"
#include "umiak/tables/serving/served_table.h"

namespace umiak::tables {
namespace {

namespace fs = std::filesystem;

/// That of the seeds.
constexpr int64_t kWidth = 3;

struct Scratch {
  Scratch() { fs::create_directories(folder); }
  ~Scratch() { fs::remove_all(folder); }

  fs::path folder = fs::temp_directory_path() / ("umiak-fuzz-" + std::to_string(getpid()));
};

template <class Work>
void unless_refused(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

void store(const fs::path& path, std::span<const std::byte> bytes) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

void put(std::span<std::byte> bytes, size_t at, uint64_t checksum) {
  std::memcpy(bytes.data() + at, &checksum, sizeof checksum);
}

/// Returns where the checksums begin.
size_t seal_footer(std::span<std::byte> bytes) {
  const size_t end = bytes.size() - sizeof(Trailer);
  const size_t start = std::min<size_t>(load_unaligned<Trailer>(&bytes[end]).checksums, end);
  const size_t at = end + offsetof(Trailer, checksum);
  put(bytes, at, checksum_of(bytes.subspan(start, at - start)));
  return start;
}

void seal(const fs::path& path, std::span<std::byte> bytes) {
  const size_t checksums = seal_footer(bytes);
  store(path, bytes);
  const TableFile file(path);
  for (const Located& section : file.sections()) {
    for (int64_t block = 0; block < section.block_count(); ++block) {
      const auto offset = static_cast<size_t>(section.offset_of(block));
      put(bytes, checksums + static_cast<size_t>(section.first_block + block) * sizeof(uint64_t),
          checksum_of(bytes.subspan(offset, section.size_of(block))));
    }
  }
  seal_footer(bytes);
  store(path, bytes);
}

void load(const fs::path& folder, const std::string& stamp, const Shard& shard) {
  EmbeddingTable table({.width = kWidth, .admit_after = 2, .max_age = 2});
  table.add_state("state", {kWidth});
  read_checkpoint(folder, stamp, table, {{"moment1", "state"}}, shard);
  table.end_step(table.admit(host_vector(std::array<int64_t, 4>{0, 1, 1, 7})));
  table.entries();
}

void serve(const fs::path& folder, const std::string& stamp) {
  const ServedTable table(folder, stamp);
  std::array<int64_t, 16> ids{};
  std::iota(ids.begin(), ids.end(), 0);
  // Without rows, a file may be of any width.
  if (table.codec().width > 1024) return;
  const Array rows({{std::ssize(ids), table.codec().width}, table.codec().dtype}, Place{});
  table.read(ids, rows.data());
  table.versions()[0]->front().verify_all();
}

/// It gets the name that it claims. A delta lacks its base, so the seeds include it without one.
void try_file(const fs::path& given) {
  const fs::path folder = given.parent_path();
  const std::string stamp = TableFile(given).description().version.stamp;
  const fs::path named = folder / (stamp + "-0.pdrows");
  fs::rename(given, named);
  unless_refused([&] { load(folder, stamp, {}); });
  unless_refused([&] { load(folder, stamp, {1, 2}); });
  unless_refused([&] { serve(folder, stamp); });
  fs::remove(named);
}

}  // namespace
}  // namespace umiak::tables

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  using namespace umiak::tables;
  static const Scratch scratch;
  const fs::path path = scratch.folder / "input";
  std::vector<std::byte> bytes(data, data + size);
  store(path, bytes);
  unless_refused([&] { try_file(path); });
  if (size < sizeof(Trailer)) return 0;
  unless_refused([&] {
    seal(path, bytes);
    try_file(path);
  });
  return 0;
}
