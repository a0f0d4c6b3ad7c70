#include <string_view>

#include "programs.h"

int main(int count, char** arguments) {
  const bool wants_ticks = count > 1 && std::string_view(arguments[1]) == "ticks";
  return wants_ticks ? tallykeep::tests::RunTickTests() : tallykeep::tests::RunDriver();
}
