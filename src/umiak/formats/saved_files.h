#pragma once

// Reading files that a save changes together. `whole_file.py` writes them, and has the protocol.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace umiak {

/// What a save that has committed does to one file.
struct FileChange {
  /// Within the folder.
  std::filesystem::path name;
  /// Where the new contents wait. Empty if the file is to be removed.
  std::filesystem::path draft;
  /// False once it is made, or if somebody else has written the file since.
  bool is_due = false;
};

/// How a journal notes a file that it replaces: by size, time and checksum. Empty if there is none.
std::string stamp_of(const std::filesystem::path& path);

/// umiak 0.1 wrote each file as NAME.staged, and then moved them in turn. Returns what a killed
/// save of that release left for a file, which is due if the save had committed. A file that is
/// only named so gives nothing.
std::optional<FileChange> left_staged(const std::filesystem::path& folder,
                                      const std::filesystem::path& name);

/// The changes in the journal of one of a folder's claims. None if that has not committed.
std::vector<FileChange> journal_of(const std::filesystem::path& folder, const std::string& claim);

/// Finds files as the last committed save left them, and notes which versions it found. It writes
/// nothing and never waits.
class SavedFiles {
 public:
  static constexpr int kMostAttempts = 1000;

  /// A reader's later attempts keep savers waiting, where the file system has locks.
  explicit SavedFiles(int attempt = 0);
  SavedFiles(const SavedFiles&) = delete;
  SavedFiles& operator=(const SavedFiles&) = delete;
  ~SavedFiles() { release(); }

  /// Where the contents of a folder's file lie. Nothing if there is no such file.
  std::optional<std::filesystem::path> locate(const std::filesystem::path& folder,
                                              const std::filesystem::path& name);
  std::optional<std::filesystem::path> locate(const std::filesystem::path& file) {
    return locate(file.parent_path(), file.filename());
  }

  /// The names of what a folder holds or is about to, sorted. Only `locate` tells which are files.
  std::vector<std::filesystem::path> names(const std::filesystem::path& folder);

  /// What it found of each file that it has located, by folder and name.
  using Versions =
      std::multimap<std::pair<std::filesystem::path, std::filesystem::path>, std::string>;
  const Versions& versions() const { return versions_; }

  /// Whether all those files are still as they were, and so belong together.
  static bool are_current(const Versions& versions);
  bool are_unchanged() const { return are_current(versions_); }

  /// Lets savers go on.
  void release();

 private:
  using Changes = std::map<std::filesystem::path, std::filesystem::path>;

  const Changes& due_in(const std::filesystem::path& folder);
  std::filesystem::path contents_of(const std::filesystem::path& folder,
                                    const std::filesystem::path& name);

  bool locks_;
  std::vector<int> descriptors_;
  /// By folder.
  std::map<std::filesystem::path, Changes> due_;
  Versions versions_;
};

}  // namespace umiak
