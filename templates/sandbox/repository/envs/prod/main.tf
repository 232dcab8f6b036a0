terraform {
  backend "s3" {
    bucket         = "team-state"
    key            = "prod.tfstate"
    region         = "us-east-1"
    use_lockfile   = true
    use_path_style = true
  }
}

provider "aws" {
  region = "us-east-1"
}

module "network" {
  source = "../../modules/network"
  name   = "prod"
  cidr   = "10.20.0.0/16"
}

output "vpc_id" {
  value = module.network.vpc_id
}
