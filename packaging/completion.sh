# shellcheck shell=bash
# Bash completion for usbeth. It asks the program, so it knows every command and option.
_usbeth() {
  local word=$2 before=$3 choices command=()
  [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == -* ]] || command=("${COMP_WORDS[1]}")
  case $before in
    --chip) choices="r8153 r8156 ax88179" ;;
    --format) choices="table markdown csv json html" ;;
    -i | --interface | --peer | --adapter | --tap) choices=$(cd /sys/class/net && echo *) ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -Eo '^  -[^ ]+' | tr , ' ')
      elif [[ $COMP_CWORD == 1 ]]; then
        choices=$("$1" --help | sed -En '/^Commands/,/^$/s/^  ([a-z]+) .*/\1/p')
      fi
      ;;
  esac
  # Not compgen, which would expand what an interface's name holds.
  local all each
  read -rd '' -a all <<<"${choices-}"
  COMPREPLY=()
  for each in "${all[@]}"; do [[ $each != "$word"* ]] || COMPREPLY+=("$each"); done
}
complete -o default -o filenames -F _usbeth usbeth
