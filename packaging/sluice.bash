# Completion for bash. The commands, the options and their choices come from `sluice --help`.
_sluice() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')
    elif [[ $word == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | awk '/^  -/ { print $1 }')
    elif [[ $before == --* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            awk -v option="$before" '$1 == option && $2 ~ /^[a-z][a-z0-9|-]*$/ && gsub(/\|/, " ", $2) { print $2 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _sluice sluice
