/* A folder that holds a file of this name is left out of data in class folders. The mark
 * is inside the folder so that it goes wherever that is copied. */
#pragma once

#define NO_CLASS_MARK ".stoker-no-class"
