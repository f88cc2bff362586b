! SPDX-License-Identifier: GPL-2.0-only
! What the modes of particles.f90 count in.
module tallies
  implicit none
  integer, parameter :: nthreads = 2, nbins = 24, batch = 2000

  type :: traffic_t
    integer(8) :: sent = 0
    integer(8) :: received = 0
  end type

  type :: walker_t
    integer(8) :: steps = 0, turns = 0
  contains
    procedure :: advance
  end type

  type :: detector_t
    integer(8), allocatable :: dose(:, :)
  end type

  type :: track_t
    integer(8), allocatable :: cells(:)
  end type

  type(traffic_t), volatile :: traffic
  integer(8), volatile :: tallied(0:nthreads - 1) = 0
  integer(8), volatile :: absorbed = 0, escaped = 0, scattered = 0
  integer(8), allocatable, volatile :: spectrum(:, :)
contains
  subroutine advance(self)
    class(walker_t), volatile :: self
    self%steps = self%steps + 1
  end subroutine

  subroutine add_moments(moments, me)
    integer(8), volatile :: moments(:, :)
    integer, intent(in) :: me
    integer :: i
    do i = 1, batch
      moments(mod(i, size(moments, 1)) + 1, me) = moments(mod(i, size(moments, 1)) + 1, me) + 1
    end do
  end subroutine
end module
