#include "client/cli/formats/containers/archive.h"

#include "client/cli/formats/core/module.h"

bool member_search(const char *archive, member_test *test, void *context, struct member *found)
{
    *found = (struct member){0};
    __typeof__(module_member_search) *search =
        module_symbol(FILE_AT(archive), "archive", "module_member_search");
    return search && (*search)(archive, test, context, found);
}
