#pragma once

// In C++, `and`, `or` and `not` are keywords.
