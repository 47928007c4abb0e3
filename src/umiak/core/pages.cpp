#include "umiak/core/pages.h"

#include <sys/mman.h>

#include <cstdint>

#include "umiak/core/allocator.h"
#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr Check kCheck{"allocate"};
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

Pages::Pages(size_t size) : size_(round_up(size, kHugePage)) {
  base_ = mmap(nullptr, size_ + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base_ == MAP_FAILED) {
    kCheck.fail(ErrorKind::Memory, "cannot reserve ", size, " bytes of address space");
  }
  data_ = static_cast<std::byte*>(base_);
  const auto address = reinterpret_cast<uintptr_t>(base_);
  data_ += round_up(address, kHugePage) - address;
  if (size >= kHugePage) madvise(data_, size_, MADV_HUGEPAGE);
}

Pages::~Pages() { munmap(base_, size_ + kHugePage); }

void Pages::commit(size_t bytes) {
  if (bytes <= committed_) return;
  const size_t more = round_up(bytes, kHugePage) - committed_;
  if (mprotect(data_ + committed_, more, PROT_READ | PROT_WRITE) != 0) {
    kCheck.fail(ErrorKind::Memory, "cannot allocate ", bytes, " bytes of host memory");
  }
  committed_ += more;
}

void Pages::discard(size_t bytes) {
  const size_t end = bytes / kHugePage * kHugePage;
  if (end <= discarded_) return;
  madvise(data_ + discarded_, end - discarded_, MADV_DONTNEED);
  discarded_ = end;
}

void Pages::trim(size_t bytes) {
  const size_t start = round_up(bytes, kHugePage);
  if (start < committed_) madvise(data_ + start, committed_ - start, MADV_DONTNEED);
}

}  // namespace umiak
