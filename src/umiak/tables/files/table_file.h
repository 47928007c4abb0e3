#pragma once

#include <filesystem>
#include <memory>

#include "umiak/core/error.h"
#include "umiak/tables/files/layout.h"

namespace umiak::tables {

/// A section, and where it lies in its file.
struct Located : Section {
  int64_t offset = 0;
  /// The number of its first block among all of the file's.
  int64_t first_block = 0;
  int64_t stride = 0;

  /// Where one of its blocks begins in the file, and how many bytes that has.
  int64_t offset_of(int64_t block) const { return offset + block * per_block * stride; }
  size_t size_of(int64_t block) const {
    return static_cast<size_t>(std::min(per_block, count - block * per_block) * stride);
  }
};

/// An open file of a table, whose footer is sound. Every failure is a ValueError that names it.
class TableFile {
 public:
  explicit TableFile(const std::filesystem::path& path);

  /// It refers to this object.
  Check check() const { return {path_.native()}; }

  const std::filesystem::path& path() const { return path_; }
  const Description& description() const { return description_; }
  const std::vector<Located>& sections() const { return sections_; }
  int64_t block_count() const { return std::ssize(checksums_); }

  /// Throws if there is none of that name.
  const Located& section(std::string_view name) const;

  /// Reads a block, and throws if it is damaged.
  void read(const Located& section, int64_t block, std::vector<std::byte>& records) const;

  /// Throws unless these are the block's bytes as they were written.
  void verify(const Located& section, int64_t block, const std::byte* records) const;

  /// Maps the whole file for as long as this lives, and closes it: nothing can be `read`
  /// afterwards.
  std::span<const std::byte> map();

 private:
  void read_footer();
  void locate_sections(int64_t end);
  void read_at(int64_t offset, std::span<std::byte> bytes) const;

  std::filesystem::path path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::shared_ptr<void> mapping_;
  int64_t size_ = 0;
  Description description_;
  std::vector<Located> sections_;
  std::vector<uint64_t> checksums_;
};

}  // namespace umiak::tables
