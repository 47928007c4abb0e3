#include "umiak/tables/serving/served_file.h"

namespace umiak::tables {

ServedFile::ServedFile(TableFile file)
    : file_(std::move(file)),
      bytes_(file_.map()),
      rows_(file_.section("rows")),
      erased_(file_.section("erased")),
      index_(file_.section("index")),
      codec_{file_.description().dtype, rows_.fields.back().dtype, rows_.fields.back().width},
      is_verified_(static_cast<size_t>(file_.block_count())) {
  file_.check().value(codec_.is_valid() && rows_.fields == codec_.fields() &&
                          erased_.stride == sizeof(int64_t) && index_.stride == sizeof(uint32_t) &&
                          index_.count > 0 && index_.count <= UINT32_MAX,
                      "it is damaged: its records are not those of a served table");
}

const std::byte* ServedFile::record(const Located& section, int64_t position) const {
  const int64_t block = position / section.per_block;
  std::atomic<bool>& is_verified = is_verified_[static_cast<size_t>(section.first_block + block)];
  if (!is_verified.load(std::memory_order_relaxed)) {
    file_.verify(section, block, bytes_.data() + section.offset_of(block));
    is_verified.store(true, std::memory_order_relaxed);
  }
  return address(section, position);
}

std::optional<const std::byte*> ServedFile::find(int64_t id) const {
  int64_t slot = home_of(hash_of(id), index_.count);
  for (int64_t probes = 0; probes < index_.count; ++probes) {
    const int64_t number = load_unaligned<uint32_t>(record(index_, slot));
    if (number == 0) return std::nullopt;
    if (number > rows_.count + erased_.count) break;
    const bool has_row = number <= rows_.count;
    const std::byte* found =
        has_row ? record(rows_, number - 1) : record(erased_, number - 1 - rows_.count);
    if (load_unaligned<int64_t>(found) == id) return has_row ? found : nullptr;
    if (++slot == index_.count) slot = 0;
  }
  file_.check().fail(ErrorKind::Value, "its index is damaged");
}

void ServedFile::prefetch_slot(int64_t id) const {
  __builtin_prefetch(address(index_, home_of(hash_of(id), index_.count)));
}

void ServedFile::prefetch_record(int64_t id) const {
  const int64_t number =
      load_unaligned<uint32_t>(address(index_, home_of(hash_of(id), index_.count)));
  if (number == 0 || number > rows_.count) return;
  __builtin_prefetch(address(rows_, number - 1));
  __builtin_prefetch(address(rows_, number) - 1);
}

void ServedFile::verify_all() const {
  for (const Located& section : file_.sections()) {
    for (int64_t first = 0; first < section.count; first += section.per_block)
      record(section, first);
  }
}

}  // namespace umiak::tables
