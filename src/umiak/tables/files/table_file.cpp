#include "umiak/tables/files/table_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace umiak::tables {
namespace {

/// With these, a damaged trailer cannot have much of a large file read into memory.
constexpr uint64_t kLongestDescription = 1 << 16;
constexpr uint64_t kLeastBytesForAChecksum = 256;

std::string system_fault() { return std::generic_category().message(errno); }

}  // namespace

TableFile::TableFile(const std::filesystem::path& path) : path_(path), file_(nullptr, std::fclose) {
  std::error_code error;
  size_ = static_cast<int64_t>(std::filesystem::file_size(path, error));
  check().value(!error, "cannot be read: ", error.message());
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) check().fail(ErrorKind::Value, "cannot be read: ", system_fault());
  read_footer();
}

void TableFile::read_footer() {
  std::array<char, kMagic.size()> head{};
  read_at(0, std::as_writable_bytes(std::span(head)));
  check().value(std::ranges::equal(head, kMagic), "it is not a table's file");
  Trailer trailer{};
  const int64_t end = std::max<int64_t>(size_ - int64_t{sizeof trailer}, 0);
  read_at(end, std::as_writable_bytes(std::span(&trailer, 1)));
  check().value(std::ranges::equal(trailer.magic, kMagic),
                "it is cut short, or its end is damaged");

  const uint64_t listed = trailer.description - trailer.checksums;
  const uint64_t described = static_cast<uint64_t>(end) - trailer.description;
  const char* damaged = "its footer is damaged";
  check().value(trailer.checksums <= trailer.description &&
                    trailer.description <= static_cast<uint64_t>(end) &&
                    described <= kLongestDescription && listed % sizeof(uint64_t) == 0 &&
                    listed <= kLongestDescription + trailer.checksums / kLeastBytesForAChecksum,
                damaged);
  std::vector<std::byte> footer(listed + described + offsetof(Trailer, checksum));
  read_at(static_cast<int64_t>(trailer.checksums), footer);
  check().value(checksum_of(footer) == trailer.checksum, damaged);
  checksums_.resize(listed / sizeof(uint64_t));
  std::copy_n(footer.data(), listed, reinterpret_cast<std::byte*>(checksums_.data()));
  description_ = parse_description(
      path_.native(), {reinterpret_cast<const char*>(footer.data() + listed), described});
  locate_sections(static_cast<int64_t>(trailer.checksums));
}

void TableFile::locate_sections(int64_t end) {
  const char* misfit = "it is damaged: its sections do not fill it";
  int64_t offset = kMagic.size();
  int64_t blocks = 0;
  for (const Section& section : description_.sections) {
    const int64_t stride = section.record_size();
    check().value(section.count <= (end - offset) / stride, misfit);
    sections_.push_back({section, offset, blocks, stride});
    offset += section.count * stride;
    blocks += section.block_count();
  }
  check().value(offset == end && blocks == block_count(), misfit);
}

const Located& TableFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Located::name);
  check().value(found != sections_.end(), "it has no section '", name, "'");
  return *found;
}

void TableFile::read(const Located& section, int64_t block, std::vector<std::byte>& records) const {
  records.resize(section.size_of(block));
  read_at(section.offset_of(block), records);
  verify(section, block, records.data());
}

void TableFile::verify(const Located& section, int64_t block, const std::byte* records) const {
  check().value(checksum_of({records, section.size_of(block)}) ==
                    checksums_[static_cast<size_t>(section.first_block + block)],
                "block ", block, " of its ", section.name, ", at byte ", section.offset_of(block),
                ", is damaged");
}

std::span<const std::byte> TableFile::map() {
  const auto size = static_cast<size_t>(size_);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
  if (start == MAP_FAILED) check().fail(ErrorKind::Value, "cannot be mapped: ", system_fault());
  mapping_ = {start, [size](void* pages) { munmap(pages, size); }};
  file_.reset();
  return {static_cast<const std::byte*>(start), size};
}

void TableFile::read_at(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(fileno(file_.get()), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) check().fail(ErrorKind::Value, "cannot be read: ", system_fault());
    check().value(count > 0, "it is cut short");
    bytes = bytes.subspan(static_cast<size_t>(count));
    offset += count;
  }
}

}  // namespace umiak::tables
