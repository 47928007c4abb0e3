"""The file system that online trainers keep their models and their notes in."""

import os
import shutil
from pathlib import Path

__all__ = ["FSFileExistsError", "FSFileNotExistsError", "LocalFS"]


class FSFileExistsError(FileExistsError):
    """A path that must be free is taken."""


class FSFileNotExistsError(FileNotFoundError):
    """A path that must exist does not."""


class LocalFS:
    """Mounted files, by the methods of Paddle's file clients."""

    is_exist, is_file = staticmethod(os.path.exists), staticmethod(os.path.isfile)
    is_dir, rename = staticmethod(os.path.isdir), staticmethod(os.rename)

    def ls_dir(self, fs_path: str) -> tuple[list[str], list[str]]:
        """Returns the sorted names of the folders and of the files there, if it exists."""
        paths = sorted(Path(fs_path).iterdir()) if self.is_exist(fs_path) else []
        return [x.name for x in paths if x.is_dir()], [x.name for x in paths if not x.is_dir()]

    def list_dirs(self, fs_path: str) -> list[str]:
        """Returns the first half of `ls_dir`."""
        return self.ls_dir(fs_path)[0]

    def mkdirs(self, fs_path: str) -> None:
        """Makes a folder and its parents, unless they exist."""
        os.makedirs(fs_path, exist_ok=True)

    def delete(self, fs_path: str) -> None:
        """Removes a file or a whole folder, if it exists."""
        if self.is_dir(fs_path) and not os.path.islink(fs_path):
            shutil.rmtree(fs_path)
        else:
            Path(fs_path).unlink(missing_ok=True)

    def touch(self, fs_path: str, exist_ok: bool = True) -> None:
        """Makes an empty file, unless there is one."""
        if not self.is_exist(fs_path):
            Path(fs_path).touch()
        elif not exist_ok:
            raise FSFileExistsError(fs_path)

    def mv(
        self, src_path: str, dst_path: str, overwrite: bool = False, test_exists: bool = False
    ) -> None:
        """Renames. It tests both paths, whatever `test_exists` is."""
        if not self.is_exist(src_path):
            raise FSFileNotExistsError(src_path)
        if self.is_exist(dst_path):
            if not overwrite:
                raise FSFileExistsError(dst_path)
            if os.path.samefile(src_path, dst_path):
                return
            self.delete(dst_path)
        self.rename(src_path, dst_path)

    def need_upload_download(self) -> bool:
        """Returns False: its files can be opened where they are."""
        return False
