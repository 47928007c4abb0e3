#include "umiak/kernels/growing_array.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "umiak/core/parallel.h"

namespace umiak {
namespace {

/// Up to this size, a copy takes no longer than a page fault does.
constexpr size_t kLargestCopied = size_t{1} << 20;

/// What one array reserves of the 128 TiB that a process has, unless it needs more.
constexpr size_t kMostReserved = size_t{256} << 30;

size_t fair_share() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) return 0;
  const auto memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(memory, kMostReserved);
}

size_t bytes_of(const Spec& spec) {
  return static_cast<size_t>(element_count(spec.shape) * item_size(spec.dtype));
}

}  // namespace

GrowingArray::GrowingArray(const CopyKernels& on, const Spec& largest, Place place)
    : on_(&on),
      most_(largest.shape[0]),
      place_(place),
      room_({largest.shape.replace(0, 0), largest.dtype}, place) {}

void GrowingArray::reserve(int64_t height) {
  const int64_t had = room_.shape(0);
  if (height <= had) return;
  const int64_t ample = std::max(height, std::min(had + had / (pages_ ? 16 : 2), most_));
  const Spec spec{room_.shape().replace(0, ample), dtype()};
  const size_t bytes = bytes_of(spec);
  if (pages_ && bytes <= pages_->size()) {
    pages_->commit(bytes);
    room_ = room_.strided(spec.shape, room_.strides());
    return;
  }
  const bool is_mapped = place_.is_cpu() && bytes > kLargestCopied;
  const Array larger = is_mapped ? mapped(spec, bytes) : on_->zeros(spec, place_);
  on_->copy(room_, larger.slice(0, 0, had));
  room_ = larger;
}

void GrowingArray::populate(int64_t first, int64_t height) {
  constexpr int64_t kPage = 4096;
  constexpr int64_t kGrain = 2048;
  reserve(height);
  if (!pages_) return;
  const int64_t row = room_.stride(0) * room_.item_size();
  std::byte* const start = room_.data() + first * row;
  parallel_for((height - first) * row / kPage, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t page = begin; page < end; ++page) start[page * kPage] = {};
  });
}

void GrowingArray::trim(int64_t height) {
  if (pages_) pages_->trim(bytes_of({room_.shape().replace(0, height), dtype()}));
}

Array GrowingArray::mapped(const Spec& spec, size_t bytes) {
  const size_t share = std::max(fair_share(), 2 * bytes);
  const size_t row = std::max<size_t>(bytes / static_cast<size_t>(spec.shape[0]), 1);
  const size_t rows = std::min(share / row, static_cast<size_t>(most_));
  auto pages = std::make_shared<Pages>(std::max(rows * row, bytes));
  pages->commit(bytes);
  pages_ = pages;
  std::byte* data = pages->data();
  return {std::make_shared<Storage>(data, place_, std::move(pages)), data, spec,
          contiguous_strides(spec.shape)};
}

}  // namespace umiak
