#pragma once

#include "probe/replayer/player.h"

namespace bwprobe::replayer {

// What makes a replayer that of one view.
struct ViewSteps {
  std::function<void()> before_driver = [] {};
  // These two are for what is slow, while the program runs and then while the plan is made.
  std::function<void()> warm_up = [] {};
  std::function<void(const Player&, const Job&)> prepare = [](const Player&, const Job&) {};
  std::function<void(Player&, const Job&)> play;
};

// A replayer's main(). Its one argument is the file of its Watch.
int serve(int argc, char** argv, const ViewSteps& view);

}  // namespace bwprobe::replayer
