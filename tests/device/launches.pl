#!/usr/bin/perl -0p
# Turns what only CUDA has into C++, for include/cuda_runtime.h.
s/([\w:]+(?:<[^;<>]*>)?)\s*<<<(.*?)>>>/test_device::launch([=](auto... p) { $1(p...); }, $2)/gs;
s/__launch_bounds__\s*(\((?:[^()]++|(?1))*\))([^{;]*\{)/$2 test_device::bound$1;/g;
s/\bextern\s+__shared__\s+(?:alignas\(\d+\))?([^;]*?)(\w+)\[\];
 /static $1 *const $2 = ($1 *)(test_device::shared_room + test_device::SHARED_MARGIN);/gx;
# One block runs at a time, so a static variable serves. The margins show an overrun.
s{(?:\bstatic\s+)?\b__shared__\s+([^;\[]*?(\w+)\s*(?:\[[^;]*\])?);}{
  "static struct { char before_[test_device::SHARED_MARGIN]; $1; "
  . "char after_[test_device::SHARED_MARGIN]; } $2_room; static auto &$2 = $2_room.$2; "
  . "test_device::share(&$2, sizeof $2);"
}ge;
