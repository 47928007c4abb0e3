#include "umiak/core/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "umiak/core/allocator.h"

namespace umiak {
namespace {

/// Address space only: a page costs memory once it is written.
constexpr size_t kSmallestMapping = size_t{256} << 20;

/// A mapping, in which a block goes to the lowest gap that fits it.
class Mapping {
 public:
  Mapping(void* start, size_t size) : start_(static_cast<std::byte*>(start)), size_(size) {
    madvise(start_, size_, MADV_HUGEPAGE);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, size_); }

  size_t size() const { return size_; }
  bool is_idle() const { return gaps_.size() == 1 && gaps_.begin()->second == size_; }

  std::byte* take(size_t bytes) {
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& g) { return g.second >= bytes; });
    if (gap == gaps_.end()) return nullptr;
    const auto [offset, length] = *gap;
    gaps_.erase(gap);
    if (length > bytes) gaps_[offset + bytes] = length - bytes;
    blocks_[start_ + offset] = bytes;
    return start_ + offset;
  }

  /// Returns whether the block was one of its own.
  bool put(std::byte* block) {
    const auto found = blocks_.extract(block);
    if (!found) return false;
    auto gap = gaps_.emplace(static_cast<size_t>(block - start_), found.mapped()).first;
    join_next(gap);
    if (gap != gaps_.begin()) join_next(--gap);
    return true;
  }

  void trim() {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    for (const auto& [offset, length] : gaps_) {
      const size_t begin = round_up(offset, page);
      const size_t end = (offset + length) / page * page;
      if (begin < end) madvise(start_ + begin, end - begin, MADV_DONTNEED);
    }
  }

 private:
  using Gaps = std::map<size_t, size_t>;

  void join_next(Gaps::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || next->first != gap->first + gap->second) return;
    gap->second += next->second;
    gaps_.erase(next);
  }

  std::byte* start_;
  size_t size_;
  /// Lengths, by offset and by address.
  Gaps gaps_{{0, size_}};
  std::map<std::byte*, size_t> blocks_;
};

thread_local Arena::Pages* current_pages = nullptr;

}  // namespace

/// Lives as long as the arena or any of its blocks.
class Arena::Pages {
 public:
  std::byte* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    bytes = round_up(bytes, kAlignment);
    const auto take_from = [&](Mapping& mapping) {
      std::byte* block = mapping.take(bytes);
      holders_ += block != nullptr ? 1 : 0;
      return block;
    };
    for (Mapping& mapping : mappings_) {
      if (std::byte* block = take_from(mapping)) return block;
    }
    const size_t size = round_up(std::max(bytes, next_size_), kSmallestMapping);
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    next_size_ = 0;
    return take_from(mappings_.emplace_back(start, size));
  }

  /// Takes back a block or, for null, the arena's own hold.
  void release(std::byte* block) {
    std::unique_lock lock(mutex_);
    for (Mapping& mapping : mappings_) {
      if (mapping.put(block)) break;
    }
    if (--holders_ > 0) return;
    lock.unlock();
    delete this;
  }

  /// Space cannot be joined across mappings, so several idle ones make way for one as large.
  void consolidate() {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count_if(mappings_, &Mapping::is_idle) < 2) return;
    for (const Mapping& mapping : mappings_) next_size_ += mapping.is_idle() ? mapping.size() : 0;
    std::erase_if(mappings_, std::mem_fn(&Mapping::is_idle));
  }

  void trim() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(mappings_, std::mem_fn(&Mapping::is_idle));
    for (Mapping& mapping : mappings_) mapping.trim();
  }

 private:
  std::mutex mutex_;
  std::list<Mapping> mappings_;
  size_t next_size_ = 0;
  size_t holders_ = 1;
};

Arena::Arena() : pages_(new Pages) {}

Arena::~Arena() {
  pages_->trim();
  pages_->release(nullptr);
}

void Arena::trim() { pages_->trim(); }

Arena::Use::Use(Arena& arena) : before_(std::exchange(current_pages, arena.pages_)) {
  arena.pages_->consolidate();
}

Arena::Use::~Use() { current_pages = before_; }

Arena::Pages* Arena::current() { return current_pages; }
std::byte* Arena::take(Pages& pages, size_t bytes) { return pages.take(bytes); }
void Arena::put(Pages& pages, std::byte* block) noexcept { pages.release(block); }

}  // namespace umiak
