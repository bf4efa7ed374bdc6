#pragma once
#include "kiln_config.h"

// Namespace std shows CCCL's names, and those in __kiln_std, which complete them.
namespace __kiln_std {}
namespace std { using namespace ::__kiln_std; }

#if __KILN_HAS_CCCL
namespace cuda { namespace std {} }
namespace std { using namespace ::cuda::std; }
#endif
