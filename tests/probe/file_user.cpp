// What file_guard_test.cpp runs: it uses files in the ways of C and C++, and prints what it finds.
// With an argument, it writes one without libc's help.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

namespace fs = std::filesystem;

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    const long file = syscall(SYS_openat, AT_FDCWD, "raw.txt", O_WRONLY | O_CREAT | O_APPEND, 0600);
    return write(static_cast<int>(file), "x", 1) == 1 ? 0 : 1;
  }
  std::FILE* once = std::fopen("once.txt", "wx");
  if (once == nullptr || std::fclose(once) != 0 || std::remove("stale.txt") != 0) return 1;
  std::ofstream("log.txt", std::ios::app) << "new\n";
  std::cout << std::ifstream("log.txt").rdbuf();

  std::string draft = "draft-XXXXXX";
  if (close(mkstemp(draft.data())) != 0 || !fs::create_directories("out/deep")) return 2;
  fs::rename(draft, "out/deep/final.txt");
  std::set<fs::path> all;
  for (const fs::path& path : fs::recursive_directory_iterator("."))
    all.insert(fs::canonical(path));
  for (const fs::path& path : all) std::cout << path << '\n';

  glob_t found{};
  if (glob("*.txt", 0, nullptr, &found) != 0) return 3;
  for (std::size_t i = 0; i < found.gl_pathc; ++i) std::cout << found.gl_pathv[i] << '\n';
  dirent** entries = nullptr;
  const int count = scandir(".", &entries, nullptr, alphasort);
  for (int i = 0; i < count; ++i) std::cout << entries[i]->d_name << '\n';

  // Only this program's RUNPATH leads to it.
  Dl_info library{};
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr || dladdr(dlsym(driver, "cuInit"), &library) == 0) return 4;
  fs::copy_file(library.dli_fname, "out/built.so");
  return dlopen("./out/built.so", RTLD_LAZY) == nullptr ? 5 : 0;
}
