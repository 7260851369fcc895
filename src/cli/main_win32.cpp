#include "base/win32.hpp"
#include "cli/commands.hpp"

// NOLINTNEXTLINE(misc-use-internal-linkage): the C runtime calls it.
int wmain(int argc, wchar_t** argv) {
  wheelrepair::Strings words;
  for (int i = 1; i < argc; ++i) words.push_back(wheelrepair::from_wide(argv[i]));
  return wheelrepair::run(words);
}
