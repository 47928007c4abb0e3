#include "umiak/core/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "umiak/core/allocator.h"
#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr Check kCheck{"allocate"};
constexpr size_t kHugePage = size_t{2} << 20;

std::string reason(int code) { return std::generic_category().message(code); }

int nameless_file(const std::string& directory) {
  std::string path = directory + "/.umiak-rows-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  kCheck.value(file >= 0, "cannot make a file in ", directory, ": ", file < 0 ? reason(errno) : "");
  unlink(path.c_str());
  return file;
}

}  // namespace

Pages::Pages(size_t size, const std::string& directory)
    : directory_(directory),
      file_(directory.empty() ? -1 : nameless_file(directory)),
      size_(round_up(size, kHugePage)) {
  const int kind = file_ < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  base_ = mmap(nullptr, size_ + kHugePage, PROT_NONE, kind, file_, 0);
  if (base_ == MAP_FAILED) {
    if (file_ >= 0) close(file_);
    kCheck.fail(ErrorKind::Memory, "cannot reserve ", size, " bytes of address space");
  }
  data_ = static_cast<std::byte*>(base_);
  if (file_ >= 0) {
    madvise(data_, size_, MADV_RANDOM);
    return;
  }
  const auto address = reinterpret_cast<uintptr_t>(base_);
  data_ += round_up(address, kHugePage) - address;
  if (size >= kHugePage) madvise(data_, size_, MADV_HUGEPAGE);
}

Pages::~Pages() {
  munmap(base_, size_ + kHugePage);
  if (file_ >= 0) close(file_);
}

void Pages::commit(size_t bytes) {
  if (bytes <= committed_) return;
  const size_t more = round_up(bytes, kHugePage) - committed_;
  // A write to a page for which the disk has no block would kill the process.
  const int failure =
      file_ < 0 ? 0
                : posix_fallocate(file_, static_cast<off_t>(committed_), static_cast<off_t>(more));
  if (failure != 0) {
    kCheck.fail(ErrorKind::Memory, "cannot keep ", bytes, " bytes in ", directory_, ": ",
                reason(failure));
  }
  if (mprotect(data_ + committed_, more, PROT_READ | PROT_WRITE) != 0) {
    kCheck.fail(ErrorKind::Memory, "cannot allocate ", bytes, " bytes of host memory");
  }
  committed_ += more;
}

void Pages::read_ahead(std::span<const int64_t> rows, size_t bytes) {
  // Asking which pages are in memory takes a few nanoseconds for each, so it is left out until
  // some have been seen not to be.
  rusage usage{};
  if (file_ < 0 || getrusage(RUSAGE_SELF, &usage) != 0) return;
  if (std::exchange(faults_, usage.ru_majflt) == usage.ru_majflt && !was_short_) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> resident(committed_ / page);
  was_short_ = false;
  if (mincore(data_, committed_, resident.data()) != 0) return;
  for (const int64_t row : rows) {
    const size_t start = static_cast<size_t>(row) * bytes;
    for (size_t at = start / page; at * page < start + bytes; ++at) {
      if ((std::exchange(resident[at], 1) & 1) != 0) continue;
      madvise(data_ + at * page, page, MADV_WILLNEED);
      was_short_ = true;
    }
  }
}

void Pages::discard(size_t bytes) {
  const size_t end = bytes / kHugePage * kHugePage;
  if (end <= discarded_) return;
  madvise(data_ + discarded_, end - discarded_, MADV_DONTNEED);
  discarded_ = end;
}

}  // namespace umiak
