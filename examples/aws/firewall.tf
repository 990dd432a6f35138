# The rules follow the table of ports in docs/networking.md. Control planes are in the group "node" too.
locals {
  rules = {
    api               = { from = "node", to = "control-plane", protocol = "tcp", port = 6443 }
    etcd-client       = { from = "control-plane", to = "control-plane", protocol = "tcp", port = 2379 }
    etcd-peer         = { from = "control-plane", to = "control-plane", protocol = "tcp", port = 2380 }
    node-api          = { from = "node", to = "node", protocol = "tcp", port = 7443 }
    kubelet           = { from = "node", to = "node", protocol = "tcp", port = 10250 }
    vxlan             = { from = "node", to = "node", protocol = "udp", port = 8472 }
    cilium-health     = { from = "node", to = "node", protocol = "tcp", port = 4240 }
    icmp              = { from = "node", to = "node", protocol = "icmp", port = -1 }
    balanced-api      = { from = "balancer", to = "control-plane", protocol = "tcp", port = 6443 }
    balanced-node-api = { from = "balancer", to = "control-plane", protocol = "tcp", port = 7443 }
  }
}

resource "aws_security_group" "group" {
  for_each = toset(["node", "control-plane", "balancer"])
  name     = "${local.name}-${each.key}"
  vpc_id   = aws_vpc.cluster.id
}

resource "aws_vpc_security_group_ingress_rule" "cluster" {
  for_each                     = local.rules
  description                  = each.key
  security_group_id            = aws_security_group.group[each.value.to].id
  referenced_security_group_id = aws_security_group.group[each.value.from].id
  ip_protocol                  = each.value.protocol
  from_port                    = each.value.port
  to_port                      = each.value.port
}

resource "aws_vpc_security_group_ingress_rule" "operator" {
  for_each          = { for pair in setproduct(var.operator_cidrs, keys(local.listeners)) : join(" ", pair) => pair }
  security_group_id = aws_security_group.group["balancer"].id
  cidr_ipv4         = each.value[0]
  ip_protocol       = "tcp"
  from_port         = local.listeners[each.value[1]].outside
  to_port           = local.listeners[each.value[1]].outside
}

resource "aws_vpc_security_group_egress_rule" "anywhere" {
  for_each          = toset(["node", "balancer"])
  security_group_id = aws_security_group.group[each.key].id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}
