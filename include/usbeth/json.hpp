// Forwards to the header's present place, for programs written against release 0.1.0.
#pragma once

#include "../../src/base/json.hpp"
