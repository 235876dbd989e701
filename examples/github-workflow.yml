# Goes in .github/workflows/. The runner needs a GPU, the CUDA Toolkit, bwprobe and gh.
name: bwprobe
on: pull_request

permissions:
  actions: read  # upload-sarif needs it in a private repository.
  contents: read
  pull-requests: write
  security-events: write

jobs:
  compare:
    # A fork's code must not run on your own machine.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      HEAD: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Record before and after
        run: |
          record() {
            git checkout --quiet "$1"
            # Replace these three with your own build and program.
            cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_FLAGS=-lineinfo
            cmake --build build --parallel
            bwprobe record -o "$2" -- build/benchmark
          }
          record "$(git merge-base "$BASE" "$HEAD")" before.bwprobe
          record "$HEAD" after.bwprobe

      - name: Comment on the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          bwprobe compare before.bwprobe after.bwprobe -o report.md \
            --link-base "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$HEAD"
          bwprobe compare before.bwprobe after.bwprobe -o report.sarif
          # All workflows comment as one user, so a mark tells this one's comment from theirs.
          export MARK='<!-- bwprobe -->'
          printf '\n%s\n' "$MARK" >>report.md
          issues=repos/$GITHUB_REPOSITORY/issues
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | contains(env.MARK))) | .id' |
            tail -1)
          if [ -n "$id" ]; then
            gh api --silent -X PATCH "$issues/comments/$id" -F body=@report.md
          else
            gh api --silent "$issues/$NUMBER/comments" -F body=@report.md
          fi

      - name: Annotate the lines
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: report.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ env.HEAD }}

      - name: Fail on a new warning
        run: bwprobe compare before.bwprobe after.bwprobe --fail-on warning
