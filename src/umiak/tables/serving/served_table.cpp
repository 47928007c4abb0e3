#include "umiak/tables/serving/served_table.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "umiak/core/id_index.h"
#include "umiak/core/parallel.h"

namespace umiak::tables {
namespace {

/// So many ids wait for memory together.
constexpr size_t kBatch = 64;

using Files = ServedTable::Files;

std::shared_ptr<const Files> open_version(const std::filesystem::path& folder,
                                          const Version& version, const ServedTables& earlier) {
  for (const auto& table : earlier) {
    for (const auto& files : table->versions()) {
      if (files->front().file().description().version == version) return files;
    }
  }
  const auto files = std::make_shared<Files>();
  for (int64_t shard = 0; shard < version.shards; ++shard) {
    const ServedFile& file = files->emplace_back(open_shard(folder, version, shard));
    if (!earlier.empty()) file.verify_all();
  }
  return files;
}

}  // namespace

ServedTable::ServedTable(const std::filesystem::path& folder, const std::string& stamp,
                         const ServedTables& earlier) {
  const std::vector<Version> versions = versions_up_to(folder, stamp);
  for (const Version& version : std::views::reverse(versions)) {
    for (const ServedFile& file : *versions_.emplace_back(open_version(folder, version, earlier))) {
      file.file().check().value(file.codec() == codec(), "its rows are not of the kind of version ",
                                stamp);
    }
  }
}

void ServedTable::find(std::span<const int64_t> ids, const std::byte** records) const {
  std::fill_n(records, ids.size(), nullptr);
  std::array<size_t, kBatch> waiting{};
  std::array<const ServedFile*, kBatch> files{};
  for (size_t first = 0; first < ids.size(); first += kBatch) {
    size_t count = std::min(kBatch, ids.size() - first);
    std::iota(waiting.begin(), waiting.end(), first);
    for (const auto& shards : versions_) {
      for (size_t i = 0; i < count; ++i) {
        const int64_t id = ids[waiting[i]];
        files[i] = &(*shards)[static_cast<size_t>(host::shard_of(id, std::ssize(*shards)))];
        files[i]->prefetch_slot(id);
      }
      for (size_t i = 0; i < count; ++i) files[i]->prefetch_record(ids[waiting[i]]);
      for (size_t i = 0, asked = std::exchange(count, 0); i < asked; ++i) {
        const std::optional<const std::byte*> found = files[i]->find(ids[waiting[i]]);
        if (found) {
          records[waiting[i]] = *found;
        } else {
          waiting[count++] = waiting[i];
        }
      }
    }
  }
}

void ServedTable::read(std::span<const int64_t> ids, std::byte* rows) const {
  const RowCodec& kind = codec();
  const auto size = static_cast<size_t>(kind.width * item_size(kind.dtype));
  parallel_for(std::ssize(ids), kProbeGrain, [&](int64_t begin, int64_t end) {
    std::array<const std::byte*, kBatch> records{};
    for (auto first = static_cast<size_t>(begin); std::cmp_less(first, end); first += kBatch) {
      const size_t count = std::min(kBatch, static_cast<size_t>(end) - first);
      find(ids.subspan(first, count), records.data());
      for (size_t i = 0; i < count; ++i) {
        std::byte* const row = rows + (first + i) * size;
        if (records[i] == nullptr) {
          std::memset(row, 0, size);
        } else {
          kind.decode(records[i] + sizeof(int64_t), row);
        }
      }
    }
  });
}

}  // namespace umiak::tables
