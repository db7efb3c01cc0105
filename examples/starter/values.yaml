# Install, and deploy each new build under a new tag:
#   docker build -t my-game:1 .
#   helm upgrade --install my-game node_modules/matchfleet/helm/matchfleet \
#     -n my-game --create-namespace -f matchfleet.yaml -f values.yaml --wait
# The cluster needs Agones, and must be able to pull the image: node_modules/matchfleet/docs/installing.md

# Change this to deploy. Running matches move to the new build.
game:
  image: my-game:1

# Uses only the Matchfleet in the image. Change it when you upgrade Matchfleet.
controlPlane:
  image: my-game:1
