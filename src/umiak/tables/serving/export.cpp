#include "umiak/tables/serving/export.h"

#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"
#include "umiak/tables/files/file_writer.h"

namespace umiak::tables {
namespace {

constexpr Check kCheck{"HashEmbedding"};

/// A request verifies each block that it is the first to read, so they are small.
constexpr int64_t kBlockBytes = 8 << 10;

constexpr int64_t kIdsAtATime = 1 << 14;

class Exporter {
 public:
  Exporter(FileWriter& file, EmbeddingTable& table, const RowCodec& codec, const ServedTable* base)
      : file_(file), table_(table), codec_(codec), base_(base) {}

  void write_rows() {
    const int64_t size = Section{{}, codec_.fields()}.record_size();
    const int64_t step = std::max<int64_t>(kPieceBytes / size, 1);
    const auto part = EmbeddingTable::Part::Rows;
    file_.begin("rows", codec_.fields(), kBlockBytes);
    if (base_ == nullptr) hashes_.reserve(static_cast<size_t>(table_.size()));
    for (int64_t first = 0, end = table_.extent(part); first < end; first += step)
      write_changed(table_.read(part, first, std::min(step, end - first), {}), size);
  }

  void write_erased(const Shard& shard) {
    file_.begin("erased", {{"id"}}, kBlockBytes);
    if (base_ == nullptr) return;
    for (const auto& files : base_->versions()) {
      for (const ServedFile& old : *files) {
        if (!shard.meets({old.file().description().shard, std::ssize(*files)})) continue;
        for (int64_t first = 0; first < old.row_count(); first += kIdsAtATime)
          write_gone(old, first, shard);
      }
    }
  }

  /// It is half full.
  void write_index() {
    kCheck.value(hashes_.size() <= INT32_MAX, "a file holds at most 2^31 - 1 ids");
    std::vector<uint32_t> slots(2 * hashes_.size() + 1);
    const auto home_of = [&](size_t i) {
      return static_cast<size_t>(ServedFile::home_of(hashes_[i], std::ssize(slots)));
    };
    constexpr size_t kAhead = 24;
    for (size_t i = 0; i < hashes_.size(); ++i) {
      if (i + kAhead < hashes_.size()) __builtin_prefetch(&slots[home_of(i + kAhead)]);
      size_t at = home_of(i);
      while (slots[at] != 0) at = at + 1 == slots.size() ? 0 : at + 1;
      slots[at] = static_cast<uint32_t>(i + 1);
    }
    file_.begin("index", {{"number", DType::Int32}}, kBlockBytes);
    file_.append(std::as_bytes(std::span(slots)));
  }

 private:
  void write_changed(const TableBlock& block, int64_t size) {
    const std::span<const int64_t> ids = integers_of(block.ids);
    std::vector<const std::byte*> old(ids.size());
    if (base_ != nullptr) base_->find(ids, old.data());
    const auto record_size = static_cast<size_t>(size);
    const auto row_size = static_cast<size_t>(codec_.width * item_size(codec_.dtype));
    records_.resize(ids.size() * record_size);
    std::byte* next = records_.data();
    for (size_t i = 0; i < ids.size(); ++i) {
      std::memcpy(next, &ids[i], sizeof(int64_t));
      kCheck.value(codec_.encode(block.rows.data() + i * row_size, next + sizeof(int64_t)),
                   "the row of id ", ids[i], " has a number that ", codec_.stored, " cannot hold");
      if (old[i] != nullptr && std::memcmp(old[i], next, record_size) == 0) continue;
      hashes_.push_back(ServedFile::hash_of(ids[i]));
      next += record_size;
    }
    file_.append(std::span<const std::byte>(records_.data(), next));
  }

  /// Of some of an old file's rows, erases those that are still served and no longer in the table.
  void write_gone(const ServedFile& old, int64_t first, const Shard& shard) {
    std::vector<int64_t> ids;
    for (int64_t at = first; at < std::min(first + kIdsAtATime, old.row_count()); ++at)
      ids.push_back(load_unaligned<int64_t>(old.row_record(at)));
    const Array rows = to_place(table_.find(to_place(host_vector(ids), table_.place())), Place{});
    for (int64_t i = 0; i < rows.size(); ++i) {
      const auto id = std::span(ids).subspan(static_cast<size_t>(i), 1);
      if (rows.data<int64_t>()[i] != 0 || !shard.holds(id[0])) continue;
      const std::byte* served = nullptr;
      base_->find(id, &served);
      if (served != old.row_record(first + i)) continue;
      hashes_.push_back(ServedFile::hash_of(id[0]));
      file_.append(std::as_bytes(id));
    }
  }

  FileWriter& file_;
  EmbeddingTable& table_;
  RowCodec codec_;
  const ServedTable* base_;
  std::vector<std::byte> records_;
  /// Of each id that has been written.
  std::vector<uint32_t> hashes_;
};

}  // namespace

void write_served(int descriptor, EmbeddingTable& table, DType stored, const Version& version,
                  int64_t shard, const ServedTable* base) {
  const TableSettings settings = table.settings();
  const RowCodec codec{settings.dtype, stored, settings.width};
  kCheck.value(codec.is_valid() && (base == nullptr || base->codec() == codec),
               "cannot store these rows as ", stored);
  const int64_t generation = table.generation();
  FileWriter file(descriptor, version, shard, codec.dtype);
  Exporter exporter(file, table, codec, base);
  exporter.write_rows();
  exporter.write_erased({shard, version.shards});
  kCheck.value(table.generation() == generation, "another thread changed it during the export");
  exporter.write_index();
  file.finish();
}

}  // namespace umiak::tables
