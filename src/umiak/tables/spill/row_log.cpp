#include "umiak/tables/spill/row_log.h"

#include <algorithm>

namespace umiak::tables {
namespace {

constexpr int64_t kPage = DirectFile::kPage;

/// A file of up to this size is not worth compacting.
constexpr int64_t kSmallFile = 64 << 10;

/// So much is read at a time, in reads of up to `kLongestRead`.
constexpr int64_t kReadBytes = 8 << 20;
constexpr int64_t kLongestRead = 256 << 10;

/// To read across this gap takes a disk about as long as another read.
constexpr int64_t kWidestGap = 8 << 10;

int64_t whole_pages(int64_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }

/// Memory that a DirectFile can use.
Array page_buffer(int64_t bytes) {
  const Array ample({{bytes + kPage}, DType::UInt8}, Place{});
  const auto address = reinterpret_cast<int64_t>(ample.data());
  return ample.slice(0, whole_pages(address) - address, bytes);
}

}  // namespace

RowLog::Segment::Segment(const std::string& directory, int64_t first, std::vector<Field> own)
    : file(directory),
      start(first),
      fields(std::move(own)),
      record_size(Section{{}, fields}.record_size()) {}

RowLog::RowLog(std::string directory) : directory_(std::move(directory)) {
  segments_.emplace_back(directory_, 1, std::vector<Field>());
}

RowLog::Segment& RowLog::segment_for(const std::vector<Field>& fields) {
  Segment& last = segments_.back();
  segments_.remove_if([&](const Segment& old) { return old.live == 0 && &old != &last; });
  const bool is_half_dead =
      segments_.size() == 1 && last.file.size() > 2 * last.live * last.record_size + kSmallFile;
  if (last.fields == fields && last.dropped.empty() && !last.file.is_inherited() && !is_half_dead)
    return last;
  return segments_.emplace_back(directory_, last.start + last.file.size(), fields);
}

std::vector<int64_t> RowLog::append(const Columns& columns) {
  std::vector<Field> fields;
  for (const auto& [name, values] : columns)
    fields.push_back({name, values.dtype(), values.shape(1)});
  Segment& segment = segment_for(fields);
  const int64_t count = columns.begin()->second.shape(0);
  const int64_t size = segment.record_size;
  const Array buffer = page_buffer(whole_pages(count * size));
  std::fill(buffer.data() + count * size, buffer.data() + buffer.size(), std::byte{});
  std::byte* to = buffer.data();
  for (const Field& field : fields) {
    copy_strided(to, size, columns.at(field.name).data(), field.size(), field.size(), count);
    to += field.size();
  }
  std::vector<int64_t> addresses;
  for (int64_t i = 0; i < count; ++i)
    addresses.push_back(segment.start + segment.file.size() + i * size);
  segment.file.append({buffer.data(), buffer.data() + buffer.size()});
  segment.live += count;
  return addresses;
}

void RowLog::read(std::span<const int64_t> addresses,
                  FunctionRef<void(std::span<const int64_t>, Columns)> take) const {
  std::vector<Wanted> sorted;
  for (const int64_t address : addresses) sorted.emplace_back(address, sorted.size());
  std::ranges::sort(sorted);
  auto next = sorted.begin();
  for (const Segment& segment : segments_) {
    const Wanted beyond{segment.start + segment.file.size(), 0};
    for (const auto end = std::lower_bound(next, sorted.end(), beyond); next < end;) {
      Columns records = read_some(segment, {next, end});
      std::vector<int64_t> positions(static_cast<size_t>(records.begin()->second.shape(0)));
      for (int64_t& position : positions) position = next++->second;
      take(positions, std::move(records));
    }
  }
}

Columns RowLog::read_some(const Segment& segment, std::span<const Wanted> wanted) {
  const int64_t size = segment.record_size;
  const int64_t most = whole_pages(size) + kPage + kWidestGap;  // that one record adds
  const Array buffer = page_buffer(std::min(kReadBytes + most, std::ssize(wanted) * most));
  std::vector<DirectFile::Read> reads;
  std::vector<const std::byte*> records;
  std::byte* unused = buffer.data();
  int64_t reached = 0;
  for (const auto& [address, position] : wanted) {
    if (unused - buffer.data() > kReadBytes) break;
    const int64_t offset = address - segment.start;
    const int64_t first = offset / kPage * kPage;
    if (reads.empty() || first > reached + kWidestGap ||
        std::ssize(reads.back().into) >= kLongestRead) {
      reads.push_back({first, {unused, unused}});
    }
    DirectFile::Read& read = reads.back();
    reached = whole_pages(offset + size);
    unused = read.into.data() + (reached - read.offset);
    read.into = {read.into.data(), unused};
    records.push_back(read.into.data() + (offset - read.offset));
  }
  segment.file.read(reads);

  Columns columns;
  for (const Field& field : segment.fields) {
    const Array values({{std::ssize(records), field.width}, field.dtype}, Place{});
    std::byte* to = values.data();
    for (const std::byte*& record : records) {
      to = std::copy_n(record, field.size(), to);
      record += field.size();
    }
    if (!segment.dropped.contains(field.name)) columns[field.name] = values;
  }
  return columns;
}

void RowLog::release(int64_t address) {
  --std::find_if(segments_.rbegin(), segments_.rend(), [&](const Segment& segment) {
      return segment.start <= address;
    })->live;
}

void RowLog::drop_column(const std::string& name) {
  for (Segment& segment : segments_) segment.dropped.insert(name);
}

}  // namespace umiak::tables
