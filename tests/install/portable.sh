#!/usr/bin/env bash
# In a bare, older system, from `./dev install-check portable`: the tarball and the wheel work for a
# user who has no root, wherever they are put.
set -euxo pipefail

try() {
    printf 'wait step 5\nexpect "Loss"\nscreen screen.png\n' | "$1" demo --out "$2" --script -
    "$1" replay "$2" | grep identical
    "$1" plot "$2" -o "$2.png"
    "$1" export "$2" -o "$2.onnx"
}

tar --extract --file /srv/stoker-*.tar.gz
mv stoker-* 'another place'
try 'another place/bin/stoker' tarball
for module in 'another place'/lib/stoker/libstoker-{cuda,mpi}.so; do
    ldd --function-relocs "$module" >needs 2>&1 # they may lack only what is the user's to bring
    [[ -z $(awk '/not found|undefined symbol/ && !/libmpi|MPI_|ompi_|cudnn|cublas/' needs) ]]
done
if grep --recursive stoker-dev/portable 'another place'/{bin,lib}; then exit 1; fi # the builder's path
TERM=xterm-kitty script --quiet --return --command "'another place/bin/stoker' demo --stop-at 5 --out shown" screen \
    < <(sleep 5 && echo q) >/dev/null
grep --text --quiet Accuracy screen

mkdir served
'another place/bin/stoker' export tarball -o served/weights.safetensors
python3 -m http.server --bind 127.0.0.1 --directory served 8765 &
timeout 60 bash -c 'until (: </dev/tcp/127.0.0.1/8765); do sleep 0.2; done'
'another place/bin/stoker' demo --stop-at 5 --set model.weights=http://127.0.0.1:8765/weights.safetensors

/srv/glibc-2.28/ld-linux-x86-64.so.2 --library-path /srv/glibc-2.28 'another place/bin/stoker' demo --stop-at 5

python3 -m venv environment
environment/bin/pip install --no-index /srv/stoker-*.whl
[[ $(head --bytes 4 environment/bin/stoker) == $'\x7fELF' ]]
try environment/bin/stoker wheel
environment/bin/pip uninstall --yes stoker
[[ -z $(find environment -type f -path '*stoker*') ]]
