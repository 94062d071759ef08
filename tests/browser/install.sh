# Sourced from the repository's root: installs Chromium and Playwright, and tells the tests where they are.
if [[ -z ${CHROMIUM:-} ]] && ! command -v chromium >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq chromium >/dev/null
fi
if [[ ! -d target/browser/node_modules/playwright-core ]]; then
    npm install --silent --no-audit --no-fund --prefix target/browser playwright-core@1.66.1
fi
export CHROMIUM=${CHROMIUM:-$(command -v chromium)} NODE_PATH=$PWD/target/browser/node_modules
