/* Stoker's folders among the user's caches, as path_in_cache() takes them. */
#pragma once

#define CACHE_FEATURES "stoker/features"
#define CACHE_CENSUS "stoker/census"
#define CACHE_GPUS "stoker/gpus"
#define CACHE_DOWNLOADS "stoker/downloads"
#define CACHE_DATASETS "stoker/datasets"
