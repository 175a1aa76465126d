#!/bin/sh
# weekly.sh [FILE...]: adds any logs or training data, finds this week's intents, and exports what was accepted.
# Set INTENTSCOUT_URL and INTENTSCOUT_API_KEY for a running service.
set -eu
corpus=${BOT_CORPUS:-support}

if [ $# -gt 0 ]; then intentscout add "$corpus" "$@"; fi
intentscout run "$corpus"
intentscout export "$corpus" rasa additions.yml --status known accepted
