/* Completion for bash. Whatever is no command, option or view is left to it, as a file. */
#include "client/cli/base/option.h"
#include "client/cli/commands/commands.h"
#include "client/cli/manual/manual.h"
#include "client/cli/plots/view.h"

static void list_options(const struct option *const *options, bool valued_only)
{
    for (; options && *options; options++) {
        if (valued_only && !(*options)->value)
            continue;
        printf(" --%s", (*options)->name);
        if ((*options)->letter)
            printf(" -%c", (*options)->letter);
    }
}

void write_completion(void)
{
    printf("# shellcheck shell=bash\n"
           "_c32ctl() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    local i command='' choices='' valued='");
    list_options(global_options, true);
    printf(" ' options='");
    list_options(global_options, false);
    printf("'\n"
           "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
           "        case ${COMP_WORDS[i]} in\n");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        %s) command=%s options+='", (*command)->name, (*command)->name);
        list_options((*command)->options, false);
        printf("' && break ;;\n");
    }
    printf("        esac\n"
           "    done\n"
           "    if [[ $word == -* ]]; then\n"
           "        choices=$options\n"
           "    elif [[ $before == --view ]]; then\n"
           "        choices='");
    for (const struct view *view = views; view->name; view++)
        printf(" %s", view->name);
    printf("'\n"
           "    elif [[ -z $command && $valued != *\" $before \"* ]]; then\n"
           "        choices='");
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    printf("'\n"
           "    fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
           "}\n"
           "complete -o default -F _c32ctl c32ctl\n");
}
