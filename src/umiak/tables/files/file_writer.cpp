#include "umiak/tables/files/file_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace umiak::tables {
namespace {

/// The disk is set to work after so many bytes, so that the final sync has little to wait for.
constexpr int64_t kWriteBehind = 16 << 20;

}  // namespace

FileWriter::FileWriter(int descriptor, const Version& version, int64_t shard, DType dtype)
    : descriptor_(descriptor), description_{version, shard, dtype} {
  write(std::as_bytes(std::span(kMagic)));
}

void FileWriter::begin(std::string name, std::vector<Field> fields, int64_t block_bytes) {
  flush();
  Section& section = description_.sections.emplace_back(std::move(name), std::move(fields));
  section.per_block = std::max<int64_t>(block_bytes / section.record_size(), 1);
  const int64_t block = section.per_block * section.record_size();
  buffer_.resize(static_cast<size_t>(block * std::max<int64_t>(kPieceBytes / block, 1)));
}

template <class Fill>
void FileWriter::add(int64_t total, const Fill& fill) {
  Section& section = description_.sections.back();
  const int64_t size = section.record_size();
  for (int64_t first = 0; first < total;) {
    const int64_t count = std::min(total - first, (std::ssize(buffer_) - filled_) / size);
    fill(buffer_.data() + filled_, first, count);
    first += count;
    filled_ += count * size;
    if (filled_ == std::ssize(buffer_)) flush();
  }
  section.count += total;
}

void FileWriter::append(std::span<const Array> columns) {
  const Section& section = description_.sections.back();
  add(columns[0].size(), [&](std::byte* records, int64_t first, int64_t count) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const int64_t size = section.fields[i].size();
      copy_strided(records, section.record_size(), columns[i].data() + first * size, size, size,
                   count);
      records += size;
    }
  });
}

void FileWriter::append(std::span<const std::byte> records) {
  const int64_t size = description_.sections.back().record_size();
  add(std::ssize(records) / size, [&](std::byte* to, int64_t first, int64_t count) {
    std::memcpy(to, records.data() + first * size, static_cast<size_t>(count * size));
  });
}

void FileWriter::finish() {
  flush();
  const std::string json = to_json(description_);
  std::vector<std::byte> footer;
  const auto add = [&](auto items) {
    const auto bytes = std::as_bytes(items);
    footer.insert(footer.end(), bytes.begin(), bytes.end());
  };
  const auto start = static_cast<uint64_t>(written_);
  add(std::span(checksums_));
  const std::array<uint64_t, 2> offsets{start, start + footer.size()};
  add(std::span(json));
  add(std::span(offsets));
  const uint64_t checksum = checksum_of(footer);
  add(std::span(&checksum, 1));
  add(std::span(kMagic));
  write(footer);
}

void FileWriter::flush() {
  if (filled_ == 0) return;
  const Section& section = description_.sections.back();
  const auto block = static_cast<size_t>(section.per_block * section.record_size());
  const auto bytes = std::span(buffer_).first(static_cast<size_t>(std::exchange(filled_, 0)));
  for (size_t at = 0; at < bytes.size(); at += block)
    checksums_.push_back(checksum_of(bytes.subspan(at, std::min(block, bytes.size() - at))));
  write(bytes);
}

void FileWriter::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw std::system_error(errno, std::generic_category());
    bytes = bytes.subspan(static_cast<size_t>(count));
    written_ += count;
  }
  if (written_ - handed_to_disk_ < kWriteBehind) return;
  sync_file_range(descriptor_, handed_to_disk_, written_ - handed_to_disk_, SYNC_FILE_RANGE_WRITE);
  handed_to_disk_ = written_;
}

}  // namespace umiak::tables
