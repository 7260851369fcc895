#include "cli/commands.hpp"

int main(int argc, char** argv) {
  return wheelrepair::run({argv + 1, argv + argc});
}
