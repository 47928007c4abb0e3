#include "umiak/tables/files/checkpoint.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "umiak/core/thread_limit.h"
#include "umiak/tables/files/file_writer.h"

namespace umiak::tables {
namespace {

using Part = EmbeddingTable::Part;

constexpr Check kSave{"HashEmbedding.save"};

/// Records begin with these. Those of erased ids have the first alone, and candidates' no more.
const std::vector<Field> kEntry{{"id"}, {"sightings"}, {"seen"}};

/// How much is read ahead while the last is inserted. It pays for the start of a thread.
constexpr int64_t kBlocksAhead = 8;

void write_part(FileWriter& file, EmbeddingTable& table, Part part, const StateNames& state,
                const TableFilter& filter) {
  std::vector<Field> fields = kEntry;
  std::vector<std::string> names;
  if (part == Part::Rows) {
    const TableSettings settings = table.settings();
    fields.push_back({"row", settings.dtype, settings.width});
    for (const auto& [slot, name] : state) {
      const StateColumn column = table.state_columns().at(name);
      fields.push_back({slot, column.dtype, column.width});
      names.push_back(name);
    }
  }
  const int64_t step = std::max<int64_t>(kPieceBytes / Section{{}, fields}.record_size(), 1);
  file.begin(part == Part::Rows ? "rows" : "candidates", fields, kPieceBytes);
  for (int64_t first = 0, end = table.extent(part); first < end; first += step) {
    const TableBlock block = table.read(part, first, std::min(step, end - first), names, filter);
    if (block.ids.size() == 0) continue;
    std::vector<Array> columns{block.ids, block.sightings, block.seen};
    if (part == Part::Rows) columns.push_back(block.rows);
    for (const std::string& name : names) columns.push_back(block.state.at(name));
    file.append(columns);
  }
}

/// Hands a table the records of one file.
class Reader {
 public:
  Reader(const TableFile& file, EmbeddingTable& table, const StateNames& state, const Shard& shard)
      : file_(file), table_(table), state_(state), shard_(shard) {}

  void erase() const {
    const Located& erased = file_.section("erased");
    file_.check().value(erased.fields == std::vector{kEntry[0]}, kMisfit);
    each_block(erased, [&](const TableBlock& block) { table_.erase(block.ids); });
  }

  /// A row takes the place of its id's candidacy, and so makes room among the candidates.
  void insert() const {
    const Located& candidates = file_.section("candidates");
    const Located& rows = file_.section("rows");
    const auto& fields = rows.fields;
    file_.check().value(candidates.fields == kEntry && fields.size() > kEntry.size() &&
                            std::ranges::equal(std::span(fields).first(kEntry.size()), kEntry),
                        kMisfit);
    const TableSettings settings = table_.settings();
    require_fit(fields[kEntry.size()], "rows are", settings.dtype, settings.width);
    for (const Field& field : std::span(fields).subspan(kEntry.size() + 1)) {
      if (!state_.contains(field.name)) continue;
      const StateColumn column = table_.state_columns().at(state_.at(field.name));
      require_fit(field, field.name + " is", column.dtype, column.width);
    }
    if (const Version& version = file_.description().version; version.base.empty()) {
      const int64_t sharers = shard_.count / std::gcd(shard_.count, version.shards);
      table_.expect(rows.count / sharers);
    }
    for (const Located* section : {&rows, &candidates})
      each_block(*section, [&](const TableBlock& block) { table_.insert(block); });
  }

 private:
  static constexpr const char* kMisfit = "it is damaged: its records are not those of a checkpoint";

  void require_fit(const Field& field, const std::string& what, DType dtype, int64_t width) const {
    file_.check().value(is_floating(field.dtype) && field.width == width, "the table's ", what, " ",
                        dtype, "[", width, "], and those stored ", field.dtype, "[", field.width,
                        "]");
  }

  /// Another thread reads and checks the next blocks meanwhile. A block is too small for more.
  template <class Take>
  void each_block(const Located& section, const Take& take) const {
    const ThreadLimit limit(1);
    const int64_t end = section.block_count();
    const auto read_from = [&](int64_t first) {
      std::vector<TableBlock> blocks;
      std::vector<std::byte> records;
      for (int64_t block = first; block < std::min(first + kBlocksAhead, end); ++block) {
        file_.read(section, block, records);
        const int64_t count = keep_own(records, section.stride);
        if (count > 0) blocks.push_back(unpack(section, records.data(), count));
      }
      return blocks;
    };
    std::vector<TableBlock> blocks = read_from(0);
    for (int64_t next = kBlocksAhead; next < end + kBlocksAhead; next += kBlocksAhead) {
      auto coming =
          std::async(next < end ? std::launch::async : std::launch::deferred, read_from, next);
      try {
        for (const TableBlock& block : blocks) take(block);
      } catch (const Error& error) {
        file_.check().fail(error.kind(), error.what());
      }
      blocks = coming.get();
    }
  }

  /// Moves the records of this shard's ids to the front, and returns their number.
  int64_t keep_own(std::vector<std::byte>& records, int64_t stride) const {
    int64_t kept = 0;
    for (int64_t at = 0; at < std::ssize(records); at += stride) {
      if (!shard_.holds(load_unaligned<int64_t>(records.data() + at))) continue;
      if (kept < at)
        std::memcpy(records.data() + kept, records.data() + at, static_cast<size_t>(stride));
      kept += stride;
    }
    return kept / stride;
  }

  TableBlock unpack(const Located& section, const std::byte* records, int64_t count) const {
    TableBlock block;
    const std::array own{&block.ids, &block.sightings, &block.seen, &block.rows};
    for (size_t i = 0; i < section.fields.size(); records += section.fields[i++].size()) {
      const Field& field = section.fields[i];
      if (i >= own.size() && !state_.contains(field.name)) continue;
      const Shape shape = i < kEntry.size() ? Shape{count} : Shape{count, field.width};
      const Array column({shape, field.dtype}, Place{});
      copy_strided(column.data(), field.size(), records, section.stride, field.size(), count);
      (i < own.size() ? *own[i] : block.state[state_.at(field.name)]) = column;
    }
    return block;
  }

  const TableFile& file_;
  EmbeddingTable& table_;
  const StateNames& state_;
  Shard shard_;
};

}  // namespace

void write_checkpoint(int descriptor, EmbeddingTable& table, const StateNames& state,
                      const Version& version, int64_t shard, const TableFilter& filter) {
  const int64_t generation = table.generation();
  FileWriter file(descriptor, version, shard, table.settings().dtype);
  file.begin("erased", {kEntry[0]}, kPieceBytes);
  if (filter.since != nullptr) {
    const std::optional<Array> erased = table.erased_since(*filter.since);
    kSave.value(erased.has_value(), "the table was replaced meanwhile");
    file.append(std::array{erased.value_or(Array())});
  }
  write_part(file, table, Part::Rows, state, filter);
  write_part(file, table, Part::Candidates, state, filter);
  kSave.value(table.generation() == generation, "another thread changed the table meanwhile");
  file.finish();
}

void read_checkpoint(const std::filesystem::path& folder, const std::string& stamp,
                     EmbeddingTable& table, const StateNames& state, const Shard& shard) {
  for (const Version& version : versions_up_to(folder, stamp)) {
    // All erasures come first, to make room in a table that has a capacity.
    for (const auto pass : {&Reader::erase, &Reader::insert}) {
      for (int64_t number = 0; number < version.shards; ++number) {
        if (shard.meets({number, version.shards}))
          (Reader(open_shard(folder, version, number), table, state, shard).*pass)();
      }
    }
  }
}

}  // namespace umiak::tables
